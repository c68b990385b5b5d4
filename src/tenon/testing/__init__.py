"""Test an extension, or a program that uses Tenon, against a scripted model served over real HTTP."""

from tenon.testing.harness import Harness
from tenon.testing.scripted_keys import Keys
from tenon.testing.scripted_model import Call, Reply, ScriptedModel, call
from tenon.testing.scripted_ui import ScriptedUI

__all__ = ["Call", "Harness", "Keys", "Reply", "ScriptedModel", "ScriptedUI", "call"]
