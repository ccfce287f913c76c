"""Cameras and video. Each is read in a process of its own, which can be killed."""
