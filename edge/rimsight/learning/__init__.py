"""Fitting without torch, shared by training and by teaching on the device."""
