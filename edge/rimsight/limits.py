"""Every cap on input, in one place. docs/limits.md lists them for users."""

MIB = 1024 * 1024

PICTURE_BYTES = 512 * MIB
PICTURE_PIXELS = 80_000_000
PICTURE_MIN_SIDE = 8

MODEL_BYTES = 2000 * MIB
MODEL_MEMBERS = 1000
MANIFEST_BYTES = 64 * MIB
