"""Classifiers, which give each class a cost at each pixel, and the Potts smoothing that turns costs into labels."""
