# Optimisation profiles: see {{ project.page }}.
profiles = {{ project.offered | map(attribute="name") | join(" ") }}

.PHONY: help $(profiles)
help:
	@echo "Usage: make -f {{ project.placed("optimize.mk") }} PROFILE, where PROFILE is one of: $(profiles)"

$(profiles):
	+@MAKE="$(MAKE)" sh {{ script }} $@
