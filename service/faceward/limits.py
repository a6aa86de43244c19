"""The stated limits on input. docs/api.md lists them for users."""

PHOTO_BYTES = 48 * 2**20
MESSAGE_BYTES = 64 * 2**20
VALUES = 3_000_000  # in a request; over gRPC a vector counts as one
LISTED_PEOPLE = 250_000
BATCH_PEOPLE = 10_000  # in one message of the stream
PHOTO_PIXELS = 120_000_000
PHOTOS_PER_PERSON = 200  # and in one call
FITTED_PHOTOS = 20_000
LAMBDAS = 32
FACES_PER_AUGMENT = 1_000
DIMENSION = 4_096
ID_CHARACTERS = 256
TEXT_CHARACTERS = 1_024
GROUPS = 100
PERIODS = 100  # in a door's hours
HOLIDAYS = 1_000
OLD_SECRETS = 10  # of a key, that still work
BADGES = 16  # of a person
STAFF_LISTS = 16  # that name one person
PAGE_SIZE = 1_000
