"""`JointClassifier`, and the steps between its data and the joint search."""

from fewbits.estimators.joint.classifier import JointClassifier

__all__ = ["JointClassifier"]
