from ._annotations import read_annotations as read_annotations
from ._errors import AnnotationError as AnnotationError
from ._folder import list_videos as list_videos
from ._manifest import read_manifest as read_manifest
from ._model_file import load_model as load_model
from ._model_file import save_model as save_model
from ._pairing import load_annotated_videos as load_annotated_videos
from ._segments import write_segments as write_segments
