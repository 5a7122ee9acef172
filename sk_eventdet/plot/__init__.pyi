from ._clip_report import write_clip_report as write_clip_report
from ._evidence import evidence as evidence
from ._evidence import shares as shares
from ._film_report import write_report as write_report
from ._frames import keyframes as keyframes
from ._frames import space_time as space_time
from ._frames import tracks as tracks
from ._timeline import timeline as timeline
