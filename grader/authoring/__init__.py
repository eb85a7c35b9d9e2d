"""An instructor's own course: making it, checking it and releasing it to students."""
