"""One file for each LMS whose export can be read."""
