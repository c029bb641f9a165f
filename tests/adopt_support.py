"""adopt on a CMake project, and that project as its users then configure it."""

import json
import os
import subprocess

MODULE = "cmake/OptimizationProfile.cmake"
PAGE = "docs/optimization-profiles.md"
OPTION = "-DSAMPLE_OPTIMIZATION_PROFILE="


def adopt(project, profile, *more, status=0):
    return project.run("adopt", "--profile", profile, "--json", "-", *more, status=status).json


def configure(project, folder, *options, compiler="gcc"):
    """As a user would. Gives each file's compile command, or CMake's complaint."""
    command = ["cmake", "-S", project.root, "-B", folder, "-GNinja", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    command += ["-DCMAKE_BUILD_TYPE=Release", *options]
    done = subprocess.run(command, env=os.environ | {"CC": compiler}, capture_output=True, text=True)
    if done.returncode:
        return " ".join(done.stderr.split())
    entries = json.loads((folder / "compile_commands.json").read_text())
    return {os.path.basename(each["file"]): each["command"] for each in entries}
