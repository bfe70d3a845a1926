"""The Kubernetes API as raw JSON. kubernetes-asyncio supplies credentials and transport."""

from orchestrator.kube.client import Kube, KubeError
from orchestrator.kube.reflector import Reflector

__all__ = ["Kube", "KubeError", "Reflector"]
