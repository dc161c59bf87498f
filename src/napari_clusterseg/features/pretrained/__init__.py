"""A pretrained network: its weights, its forward pass, and the windows through which it sees an image."""
