from ._event_videos import make_event_videos as make_event_videos
from ._folder import load_clip_folder as load_clip_folder
from ._manifest import load_manifest as load_manifest
