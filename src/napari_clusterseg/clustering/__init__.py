"""Clustering algorithms. They take and return arrays, and know nothing of images, settings or models."""
