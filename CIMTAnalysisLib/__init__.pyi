# Editors and type checkers read the package's names here, since __init__.py imports them only on first use.
from CIMTAnalysisLib.clip import Clip as Clip
from CIMTAnalysisLib.clip import read_clip as read_clip
from CIMTAnalysisLib.errors import CimtError as CimtError
from CIMTAnalysisLib.pipeline import Analyzer as Analyzer
from CIMTAnalysisLib.pipeline import Corrections as Corrections
from CIMTAnalysisLib.pipeline import Options as Options
from CIMTAnalysisLib.pipeline import Protocol as Protocol
from CIMTAnalysisLib.pipeline import Result as Result
from CIMTAnalysisLib.pipeline import Status as Status
from CIMTAnalysisLib.pipeline import analyze as analyze
from CIMTAnalysisLib.report.notebook import overlay as overlay
from CIMTAnalysisLib.report.notebook import to_rows as to_rows

__version__: str
