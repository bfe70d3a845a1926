"""The Kubernetes API as raw JSON. It is reached with the credentials that kubectl would use."""

from orchestrator.kube.client import Kube, KubeError
from orchestrator.kube.contexts import KubeContext
from orchestrator.kube.reflector import Reflector

__all__ = ["Kube", "KubeContext", "KubeError", "Reflector"]
