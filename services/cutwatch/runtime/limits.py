"""Every limit on input. docs/api.md lists them for users."""

MAX_CHUNK_BYTES = 4 * 2**20  # gRPC's own default, so clients need no setting
MAX_CHANNELS = 256
MAX_RATE_HZ = 20e6
MAX_HOP_BYTES = 32 * 2**20
MAX_WINDOW_S = 60
MAX_LABEL_CHARS = 256
MAX_GAP_S = 3600  # each hop of a gap still gets its decision
MAX_RATE_SKEW_S = 2  # how long a hop waits for the samples of a rate that trails
MAX_BLOCK_BYTES = 256 * 2**20  # samples that a stream keeps for one wear verdict
MAX_BATCH_BYTES = 2 * MAX_BLOCK_BYTES  # between services; it also bounds a bundle
MAX_STREAMS = 4096
MAX_MACHINES = 16384
MAX_EVENTS = 512  # in one hop
MAX_FACTS = 1024  # tools and warnings that are remembered of each machine
MAX_NOTE_CHARS = 1000
MAX_SHELVE_S = 86_400
MAX_RECORDING_BYTES = 32 * 2**20
MAX_SUBSCRIBERS = 64  # for each machine
