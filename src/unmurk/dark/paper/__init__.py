"""The method as published: one network memorises the whole clip through a bottleneck."""
