"""Chooses the context that kubectl would use, and checks that it can be used."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from yarl import URL

from orchestrator.errors import Fault, InvalidInput
from orchestrator.kube.kubeconfig import Cluster, Kubeconfig, User, is_present, read_kubeconfig
from orchestrator.spec.messages import suggest

_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_EXEC_VERSIONS = ("client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1")
_OLD_EXEC_VERSION = "client.authentication.k8s.io/v1alpha1"  # kubectl has dropped it.
_GIVE_A_FILE = "Give --kubeconfig, or set KUBECONFIG, to a file that works with kubectl."


@dataclass(frozen=True)
class KubeContext:
    """A cluster and who to be on it: a kubeconfig's context, or the account of this pod."""

    name: str | None  # None for the pod's account.
    url: str
    cluster: Cluster
    user: User
    namespace: str | None = None
    files: tuple[Path, ...] = ()  # Where to read it again.

    def __str__(self) -> str:
        source = f"context `{self.name}`" if self.name else "this pod's service account"
        impersonated = f", as `{self.user.as_user}`" if self.user.as_user else ""
        return f"{self.url} ({source}{impersonated})"

    def namespace_warning(self, configured: str) -> tuple[str, str] | None:
        """Return a problem and its fix, if the context's namespace is not the config's."""
        if self.namespace in (None, configured):
            return None
        return (
            f"Berth does not use the context's namespace, `{self.namespace}`. Jobs run in "
            f"`{configured}`, unless they or their queue name another.",
            f"To change that, set `namespace: {self.namespace}` in Berth's config.",
        )


def choose_context(
    kubeconfig: str | None, name: str | None, environ: Mapping[str, str]
) -> KubeContext:
    """Return the context that `--kubeconfig` and `--context` select, or raise InvalidInput."""
    listed = environ.get("KUBECONFIG")
    given = kubeconfig or listed or str(Path.home() / ".kube" / "config")
    parts = [Path(each) for each in given.split(os.pathsep) if each]
    paths = [Path(kubeconfig)] if kubeconfig else parts
    if not any(map(is_present, paths)):  # Then kubectl has no cluster for Berth to differ from.
        paths = [each.expanduser() if each.parts[:1] == ("~",) else each for each in parts]
    files = tuple(path.absolute() for path in paths)
    config = read_kubeconfig(files)
    name = name or config.current_context
    # kubectl also does so when the files that were named are missing, which hides a mistyped path.
    if not (name or kubeconfig or listed) and environ.get("KUBERNETES_SERVICE_HOST"):
        return _own_account(environ)
    if not any(map(is_present, files)):
        problem = f"There is no kubeconfig at {' or '.join(map(str, paths)) or listed}."
        raise InvalidInput.of(problem, _GIVE_A_FILE)
    context = _select(config, name, files)
    is_piped = any(file.is_fifo() for file in files)  # A pipe can be read only once.
    return replace(context, files=()) if is_piped else context


def read_again(context: KubeContext) -> KubeContext:
    """Return the context as its files now have it. Raise InvalidInput if it leads elsewhere."""
    if not (context.name and context.files):
        return context
    edited = _select(read_kubeconfig(context.files), context.name, context.files)
    if _route(edited) != _route(context):
        problem = f"The context `{context.name}` has another server, proxy or TLS name now."
        raise InvalidInput.of(problem, "Restart Berth to follow it.")
    return edited


def _route(context: KubeContext) -> tuple[str | None, ...]:
    """Return all that decides which cluster answers. A proxy may give one address to several."""
    return context.url, context.cluster.proxy_url, context.cluster.tls_server_name


def _select(config: Kubeconfig, name: str, files: tuple[Path, ...]) -> KubeContext:
    source = os.pathsep.join(str(file) for file in files if is_present(file))

    def missing(problem: str, wanted: str, known: Collection[str]) -> InvalidInput:
        return InvalidInput.of(
            problem, suggest(wanted, known) if known else _GIVE_A_FILE, source=source
        )

    if not name:
        fix = f"Give --context one of: {', '.join(sorted(config.contexts))}."
        problem = "There is no current context."
        raise InvalidInput.of(problem, fix if config.contexts else _GIVE_A_FILE, source=source)
    if not (context := config.contexts.get(name)):
        raise missing(f"There is no context `{name}`.", name, config.contexts)
    if not (cluster := config.clusters.get(context.cluster)):
        problem = f"The context `{name}` names the cluster `{context.cluster}`, which is missing."
        raise missing(problem, context.cluster, config.clusters)
    url = _server_url(cluster.server)
    if context.user and context.user not in config.users and url.startswith("https:"):
        problem = f"The context `{name}` names the user `{context.user}`, which is missing."
        raise missing(problem, context.user, config.users)
    user = config.users.get(context.user, User())
    faults = [
        *(replace(it, path=("clusters", context.cluster)) for it in _cluster_faults(cluster, url)),
        *(replace(it, path=("users", context.user)) for it in _user_faults(user)),
    ]
    if faults:
        raise InvalidInput(replace(fault, source=source) for fault in faults)
    return KubeContext(name, url, cluster, user, context.namespace, files)


def _server_url(server: str) -> str:
    """Return the server as a URL with no final slash, or "" if it is not an address."""
    text = server if "://" in server else f"http://{server}"
    try:
        url = URL(text)
    except ValueError:
        return ""
    is_address = url.scheme in ("http", "https") and url.host and not (url.user or url.password)
    return text.partition("?")[0].rstrip("/") if is_address and " " not in text else ""


def _cluster_faults(cluster: Cluster, url: str) -> Iterator[Fault]:
    if not url:
        yield Fault((), "`server` is not an address.", "Write it as `https://HOST:PORT`.")
    if cluster.certificate_authority and cluster.certificate_authority_data:
        yield _both("certificate-authority", "certificate-authority-data")
    has_authority = cluster.certificate_authority or cluster.certificate_authority_data
    if has_authority and cluster.insecure_skip_tls_verify:
        yield _both("certificate-authority", "insecure-skip-tls-verify")


def _user_faults(user: User) -> Iterator[Fault]:
    if (user.token or user.token_file) and user.username:
        yield _both("token", "username")
    if user.client_certificate and user.client_certificate_data:
        yield _both("client-certificate", "client-certificate-data")
    if user.has_certificate and user.client_key and user.client_key_data:
        yield _both("client-key", "client-key-data")
    if user.has_certificate and not (user.client_key or user.client_key_data):
        yield Fault((), "The client certificate has no key.", "Add `client-key`.")
    if (user.as_uid or user.as_groups or user.as_user_extra) and not user.as_user:
        problem = "`as-uid`, `as-groups` and `as-user-extra` need a user to impersonate."
        yield Fault((), problem, "Add `as`.")
    if user.exec and user.auth_provider:
        yield _both("exec", "auth-provider")
    if user.exec and not user.exec.command:
        yield Fault((), "`exec` has no `command`.", "Add it.")
    if user.exec and user.exec.api_version not in (*_EXEC_VERSIONS, _OLD_EXEC_VERSION):
        fix = f"Set it to {' or '.join(_EXEC_VERSIONS)}, and update the plugin if it is old."
        yield Fault((), "`exec.apiVersion` is not one that kubectl supports.", fix)
    if user.auth_provider and user.auth_provider.name != "oidc":
        problem = f"kubectl and Berth have no `auth-provider` named `{user.auth_provider.name}`."
        yield Fault((), problem, "Use an `exec` plugin: gke-gcloud-auth-plugin, or kubelogin.")


def _both(first: str, second: str) -> Fault:
    return Fault((), f"`{first}` and `{second}` are both given.", "Remove one of them.")


def _own_account(environ: Mapping[str, str]) -> KubeContext:
    # The library takes half a second to import, so only those who need it wait for it.
    from kubernetes_asyncio.client import Configuration
    from kubernetes_asyncio.config import ConfigException, load_incluster_config

    settings, token, authority = Configuration(), _ACCOUNT / "token", _ACCOUNT / "ca.crt"
    files = {"token_filename": str(token), "cert_filename": str(authority)}
    try:
        load_incluster_config(settings, False, environ=dict(environ), **files)
    except (ConfigException, OSError) as error:
        problem = f"There is no kubeconfig, and this pod's account can't be used: {error}"
        fix = f"Set `automountServiceAccountToken: true` on the pod. Or: {_GIVE_A_FILE}"
        raise InvalidInput.of(problem, fix) from None
    cluster = Cluster().model_copy(update={"certificate_authority": authority})
    return KubeContext(
        None, str(settings.host), cluster, User().model_copy(update={"token_file": token})
    )
