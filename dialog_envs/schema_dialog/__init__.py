"""Schema-driven dialog: one engine for any domain that a table and a schema describe."""

from dialog_envs.schema_dialog.domains.domain import Domain
from dialog_envs.schema_dialog.domains.generator import generate_domain
from dialog_envs.schema_dialog.domains.loading import load_domain
from dialog_envs.schema_dialog.domains.sgd import load_sgd_domains
from dialog_envs.schema_dialog.manager.dialog_manager import DialogManager
from dialog_envs.schema_dialog.rules import FailureReason

__all__ = ["DialogManager", "Domain", "FailureReason", "generate_domain", "load_domain", "load_sgd_domains"]
