"""One module per subject, each with ``run(data)``, which yields results."""
