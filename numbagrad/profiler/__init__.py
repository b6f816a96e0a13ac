"""Time, calls and memory by op, as a table or as a trace."""

from numbagrad.core.modules import publish
from numbagrad.profiler.profiler import Profiler, ProfilerTarget, export_chrome_tracing
from numbagrad.profiler.recorder import RecordEvent
from numbagrad.profiler.schedule import ProfilerState, make_scheduler
from numbagrad.profiler.tables import SortedKeys, SummaryView

__all__ = [
    "Profiler",
    "ProfilerState",
    "ProfilerTarget",
    "RecordEvent",
    "SortedKeys",
    "SummaryView",
    "export_chrome_tracing",
    "make_scheduler",
]

publish(__name__, *map(globals().get, __all__))
