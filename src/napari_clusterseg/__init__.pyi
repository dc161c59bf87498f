from .analysis import metrics as metrics
from .analysis.measurements import measure as measure
from .analysis.objects import Objects as Objects
from .analysis.objects import find_objects as find_objects
from .analysis.objects import measure_objects as measure_objects
from .core.image import Image as Image
from .core.job import CancelledError as CancelledError
from .core.job import Job as Job
from .core.regions import Regions as Regions
from .core.seeds import Seeds as Seeds
from .engine.result import Result as Result
from .engine.run import fit as fit
from .engine.run import segment as segment
from .io.channels import read_channels as read_channels
from .io.read import read as read
from .io.read import series_of as series_of
from .io.seeds import read_seeds as read_seeds
from .io.write import write as write
from .methods.adaptive_meanshift import AdaptiveMeanShift as AdaptiveMeanShift
from .methods.base import Method as Method
from .methods.competitive_agglomeration import CompetitiveAgglomeration as CompetitiveAgglomeration
from .methods.incomplete_kmeans import IncompleteKMeans as IncompleteKMeans
from .methods.meanshift_ward import MeanShiftWard as MeanShiftWard
from .methods.spectral_affinity import SpectralAffinity as SpectralAffinity
from .model.model import Model as Model
from .model.model import load_model as load_model

__version__: str
