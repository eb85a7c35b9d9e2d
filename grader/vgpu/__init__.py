"""The virtual GPU: runs real PTX on the host and checks every access."""
