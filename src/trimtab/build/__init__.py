"""Takes one profile from source to the files that ship: `build.build_profile` reads as the stages."""
