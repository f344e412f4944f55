"""scikit-learn front ends: frames in, a model out."""
