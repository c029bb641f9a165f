"""Picks the form for a build system."""

from trimtab.adopt.forms.cargo import CargoForm
from trimtab.adopt.forms.cmake import CMakeForm
from trimtab.adopt.forms.meson import MesonForm
from trimtab.adopt.forms.scripted import CommandForm, MakeForm, WheelForm
from trimtab.config.schema import BuildSystem

FORMS: dict[BuildSystem, type[CMakeForm | MesonForm | MakeForm | CargoForm | WheelForm | CommandForm]] = {
    "cmake": CMakeForm,
    "meson": MesonForm,
    "make": MakeForm,
    "cargo": CargoForm,
    "wheel": WheelForm,
    "command": CommandForm,
}
