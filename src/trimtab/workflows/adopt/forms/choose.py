"""Picks the form for a build system."""

from trimtab.base.config.schema import BuildSystem
from trimtab.workflows.adopt.forms.cargo import CargoForm
from trimtab.workflows.adopt.forms.cmake import CMakeForm
from trimtab.workflows.adopt.forms.meson import MesonForm
from trimtab.workflows.adopt.forms.scripted import CommandForm, MakeForm, WheelForm

FORMS: dict[BuildSystem, type[CMakeForm | MesonForm | MakeForm | CargoForm | WheelForm | CommandForm]] = {
    "cmake": CMakeForm,
    "meson": MesonForm,
    "make": MakeForm,
    "cargo": CargoForm,
    "wheel": WheelForm,
    "command": CommandForm,
}
