from ._annotations import read_annotations as read_annotations
from ._model_file import load_model as load_model
from ._model_file import save_model as save_model
from ._segments import write_segments as write_segments
