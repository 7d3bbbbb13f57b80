"""The compiled loops. They check no bounds, so each is called through a function that makes its arrays fit."""
