"""The controls, which only show the controller and call it."""
