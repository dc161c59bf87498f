"""From a sample and the settings to feature steps, training data and notes."""
