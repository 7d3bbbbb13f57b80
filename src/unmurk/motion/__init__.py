"""Flow, warping, visibility and cuts."""
