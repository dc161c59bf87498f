"""The evidence that each automatic choice asks for. Shares of values are of the channel's range unless said."""

# The range of a channel
MARGIN = 0.25  # left on each side, for values that the sample missed
LEAST_PIXELS = 64  # of fewer, a single pixel may set the range
BELOW_BLACK = 0.25  # values may reach so far under 0, and 0 still be black
FAR_FROM_BLACK = 1000  # ranges above 0, from which 0 is no longer black
RARE = (0.012, 0.004, 0.0012)  # shares of the pixels that a speck or a scale bar may fill
BULK_REACH = 0.35  # how high four times as many pixels must reach, for the rest to be content by itself
ABOVE_NOISE = 4  # standard deviations by which that content stands out
OUTLYING = 0.6  # how far past the content values are clipped
HAS_EDGES = 0.03  # the step between neighbours, over the height of the content, that tells objects from shading

# A background
BACKGROUND = 0.12  # half of the pixels lie within this of one end of the range
SPARSE = 0.1  # the share of pixels at exactly 0 that marks a channel as counts
COUNT_CHANNELS = 4  # and the least number of channels in an image of counts

# Logarithmic compression
PLATEAU_STEP, PLATEAU_POINTS = 0.1, 16  # a plateau changes by less than this share a pixel, and so many are needed
PLATEAU_HEIGHT = 5  # standard deviations of the noise
UNLIKE_BRIGHTNESS = 3.5  # the bright objects over the dim ones
CLEAR_OF_NOISE = 15  # standard deviations, from which the dimmest objects set the knee
DIM_KNEE, HAZE_KNEE, LEAST_KNEE = 0.05, 0.12, 3  # of the dim objects; of the range; standard deviations
COUNT_KNEE = 0.15  # of a channel's bright level

# Balance of channels
TRUST_SLOPE, TRUST_OFFSET = 4, 0.1  # a channel's weight, from its autocorrelation
NOISE_LEFT, ABOVE_WHITE, WEAKEST = 0.1, 2, 0.01  # a component exceeds what smoothing leaves of noise, and this share
MOST_COMPONENTS, MOST_FOR_SEEDS, MOST_UNMIXED = 8, 16, 48

# Shading
CLEAR_SHADING, SOME_SHADING = 0.1, 0.03  # nats by which a faint field, and any other, must sharpen the histogram
DARK = 0.25  # of the brightest value; above this all pixels count alike, or bright objects would outvote their ground
FAINT_SHADING = 0.06  # the standard deviation of a field, over its mean
EDGE_STEP, FAINTEST_EDGE = 80, 0.01  # a squared step over the median one; a step over the mean level
MISFIT, MISFIT_NOISE = 0.05, 1.6  # what a blank image still varies by once corrected: of its level; of its noise
SMOOTH_ONLY = 1.25  # smoothed steps over those of white noise, under which there is no detail
DEEPEST_SHADING = 3.5  # the brightest over the darkest of a field; a deeper one without detail is an object

# A valley in the histogram
VALLEY_BINS, VALLEY_DEPTH, VALLEY_RIM = 40, 0.4, 0.04  # under this share of its lower rim, which holds this share

# Texture
LEAST_FOR_TEXTURE = 64 * 64  # pixels
FINE_GRAIN, MOST_SKEW = 0.04, 1.2  # squared steps over the variance; skewness of the brightness
TWO_GRAINS, GRAIN_RATIO = 0.2, 1.2  # the variance that two levels of energy leave; the higher over the lower
SAME_MEAN = 0.8  # the two kinds' difference in brightness, over the amplitude of the grain
LOW_CONTRAST = 0.08  # the spread of the middle two thirds over the median, under which brightness has little to offer
PATCHY_GRAIN = 4.0  # kurtosis of the brightness, which is high where grain lies in patches
BOTH_TAILS = 2.8  # standard deviations that it reaches both up and down; a Gaussian reaches 2.3
COARSE_WEIGHT, MEAN_WEIGHT = 0.7, 0.15  # of the coarse energy and of the local mean, beside the fine energy

# Thin structures
LINE_SCALE, LINE_KNEE = 3.0, 0.06  # pixels; lines are sought in the logarithm above this
DRIFT = 0.008  # squared steps over the variance, under which brightness only drifts
LINE_LEAD, LINE_CHANCE = 1.3, 16  # dark over bright lines or the reverse; standard errors added to that
LINE_SHARE, GRAINY_LINE_SHARE = 0.008, 0.04  # their lead, over the energy of edges: on a smooth and a grainy ground
STANDS_OUT = 8  # standard deviations of the ground, from which brightness alone finds a line
FAINTEST_LINE = 0.01  # contrast

# Stains
BRIGHT_FIELD, STAIN_AUTOCORRELATION = 0.35, 0.7
THIRD_COLOUR, SECOND_COLOUR = 0.012, 0.002  # variances of the optical density, over that of the first component
STAINED = 0.1  # optical density, in natural logarithms
HUE = 1.3  # the density of the most absorbed colour over the least, in a clearly brown or blue pixel
BLUE_NOT_PINK = 0.85  # a blue pixel absorbs at least this much red for its green
STAIN_SHARE = 0.004  # of the pixels, that each stain must fill
BLUE_UNDER_BROWN = 1.5  # blue counts only where it exceeds so much brown
SATURATION = ((0.1, 0.25), (0.1, 0.2), (0, 0))  # floor and knee of blue, of brown and of what neither explains

# Images that are already labels
MOST_VALUES, PATCHY = 16, 0.25  # unasked; the share of pixels that differ from the one before

# The class count
MOST_FOUND, CANDIDATES = 12, 20
PRICES = {2: 1.0, 3: 2.0, 4: 3.7}  # of each count; cutting an even spread into k parts leaves 1 / k² of its error
TIGHT = 8  # scatter about the peaks over the noise, under which classes do not overlap
PEAK_WIDTH, PEAK_BINS = 0.8, 60  # of the density's kernel: in noise, and at least as a share of the range
PEAK_DROP, PEAK_ERRORS, FAINTEST_PEAK = 0.25, 2.5, 0.0004  # of its height; standard errors; of all pixels
EVEN_STEPS = {False: 1.6, True: 1.38}  # mean over median squared step in Gaussian noise, in a plane and a volume
BELL_SKEW, BELL_KURTOSIS = 0.25, 0.5
