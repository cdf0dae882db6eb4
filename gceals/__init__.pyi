from . import datasets as datasets
from .deploy.drift import drift as drift
from .deploy.model_files import load as load
from .deploy.model_files import save as save
from .analysis.alternatives import alternatives as alternatives
from .analysis.refit import migration as migration
from .analysis.refit import refit as refit
from .deploy.sql.export import to_sql as to_sql
from .analysis.profiles import describe as describe
from .analysis.report import report as report
from .analysis.stability import stability as stability
from .baselines.autoencoder import AutoencoderClustering as AutoencoderClustering
from .baselines.dec import DEC as DEC
from .baselines.dec import IDEC as IDEC
from .baselines.dkm import DKM as DKM
from .baselines.journal import JournalGCEALS as JournalGCEALS
from .baselines.ocil import OCIL as OCIL
from .baselines.ocil import WOCIL as WOCIL
from .baselines.weighted import EWKM as EWKM
from .baselines.weighted import WKM as WKM
from .files.reading import read_table as read_table
from .models.gceals import GCEALS as GCEALS
from .models.kmfm import KMFM as KMFM
from .models.mixed_mixture import MixedMixture as MixedMixture

__version__: str
