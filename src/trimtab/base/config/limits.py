"""Past these, text from outside is refused. docs/input-files.md lists them."""

CONFIG_BYTES = 1 << 20  # trimtab.toml, pyproject.toml or a Bloaty config
CONFIG_VALUE_CHARACTERS = 1 << 17  # Linux takes no longer argument
EXPECTATIONS_BYTES = 16 << 20
EXPECTATIONS_VALUES = 200_000
PRINTED_BYTES = 64 << 20  # by a metric, or by a benchmark that times itself
JUNIT_BYTES = 256 << 20
CALLS_BYTES = 256 << 20  # a text file of rank's inputs
CALLS = 1_000_000  # in that file
CALL_CHARACTERS = 16 << 20  # on one line of it
CLUSTER_BYTES = 1 << 30  # the source and training files that `tune` sends to workers

DEPTH = 100  # of TOML, JSON and XML
JSON_BRACKETS = 1_000_000  # lists and objects, which take twenty times their text in memory
XML_ELEMENTS = 2_000_000
XML_TAG_BYTES = 32 << 20
NUMBER_CHARACTERS = 100
