# Optimisation profiles: see {{ project.page }}. With none chosen, this file does nothing.
opt_name = get_option('optimization_profile')
if opt_name != ''
  opt_profiles = {
{% for profile in project.offered %}
    '{{ profile.name }}': {
      'choices': [
{% for choice in project.choices(profile, dialects) %}
{% for flags in choice.flags %}
        [{{ choice.kinds | meson_list }}, {{ flags.compile | meson_list }}, {{ flags.link | meson_list }}],
{% endfor %}
{% endfor %}
      ],
{% for key in ("pgo", "recounts", "bolt") if profile[key] %}
      '{{ key }}': true,
{% endfor %}
{% for step in ("compile", "link") if project.own(profile)[step] %}
      '{{ step }}': {{ project.own(profile)[step] | meson_list }},
{% endfor %}
    },
{% endfor %}
  }
  assert(opt_name in opt_profiles, 'optimization_profile must be one of: ' + ', '.join(opt_profiles.keys()))
  opt_profile = opt_profiles[opt_name]
  opt_compiler = meson.get_compiler('{{ language }}')
  opt_links = {'windows': 'mingw', 'darwin': 'macho'}.get(host_machine.system(), 'elf')
  opt_kind = opt_compiler.get_id() + '-' + opt_links

  # Each choice has the kinds of compiler that it is for, and flags to compile and to link with.
  opt_chosen = []
  foreach opt_choice : opt_profile['choices']
    if opt_chosen.length() == 0 and opt_kind in opt_choice[0]
      if opt_compiler.links('int main(void) { return 0; }', args: opt_choice[1] + opt_choice[2]{{ " + ['-nostdlib']" if project.compiler.platform.is_bare_metal }})
        opt_chosen = opt_choice
      endif
    endif
  endforeach
  assert(opt_chosen.length() > 0, opt_compiler.get_id() + ' cannot build ' + opt_name + '. ThinLTO needs Clang, whose LTO needs lld.')
  opt_compile = opt_chosen[1]
  opt_link = opt_chosen[2]

  # An llvm-ar that is older than Clang can't archive its bitcode, but it can archive a fat object.
  if opt_kind == 'clang-elf' and ('-flto=full' in opt_compile or '-flto=thin' in opt_compile)
    opt_own_ar = 'llvm-ar-' + opt_compiler.version().split('.')[0]
    opt_ar = find_program(meson.version().version_compare('>=1.5') ? opt_own_ar : 'llvm-ar', 'llvm-ar', required: false)
    if opt_ar.found() and opt_ar.version().version_compare('<' + opt_own_ar.split('-')[-1])
      opt_printenv = find_program('printenv', required: false)
      if not opt_printenv.found() or run_command(opt_printenv, 'AR', check: false).stdout().strip() == ''
        warning('Meson may archive with an old llvm-ar. Set AR=' + opt_own_ar + ': Clang before 18 needs that, and later ones build faster.')
        opt_compile += opt_compiler.get_supported_arguments('-ffat-lto-objects')
        opt_link += opt_compiler.get_supported_arguments('-ffat-lto-objects')
      endif
    endif
  endif
{% if project.trains %}

  opt_stage = get_option('optimization_stage')
  if 'pgo' in opt_profile or 'bolt' in opt_profile
    assert(opt_stage != '', 'This profile needs training. Run: sh {{ script }} ' + opt_name)
  endif
  if 'pgo' in opt_profile
    opt_counts = meson.current_source_dir(){{ " / '..'" * (1 + project.placed("").count("/")) }} / '.optimize' / 'counts'
{% for choice in project.pgo_choices(dialects) %}
{% set is_first = loop.first %}
{% for flags in choice.flags %}
    {{ "if" if is_first and loop.first else "elif" }} opt_kind in {{ choice.kinds | meson_list }}{{ " and opt_stage == 'generate'" if loop.first }}
{% for step in ("compile", "link") if flags[step] %}
      opt_{{ step }} += {{ flags[step] | meson_list(has_paths=true) }}
{% endfor %}
{% endfor %}
{% endfor %}
    endif
{% for stage in ("recount", "use") if project.recounts %}
    if 'recounts' in opt_profile and opt_stage == '{{ stage }}'
{% for step in ("compile", "link") if project.context_flags(stage)[step] %}
      opt_{{ step }} += {{ project.context_flags(stage)[step] | meson_list(has_paths=true) }}
{% endfor %}
    endif
{% endfor %}
  endif
{% endif %}

{% if archives %}
  # An archive that is installed must hold machine code alone: only this compiler could link the LTO form.
  if '-ffat-lto-objects' in opt_compile
    opt_objcopy = (opt_compiler.get_id() == 'clang' ? 'llvm-' : '') + 'objcopy'
    opt_objcopy = run_command(opt_compiler.cmd_array(), '-print-prog-name=' + opt_objcopy, check: true).stdout().strip()
    meson.add_install_script('sh', '-c', '''
      grep '^[^#].*\.a$' "$MESON_BUILD_ROOT/meson-logs/install-log.txt" | while read -r file; do
        [ -z "$(find "$MESON_BUILD_ROOT" -name "${file##*/}")" ] ||
          "$0"{% for each in lto_sections %} -R "{{ each }}"{% endfor %} "$file" ||
          { echo "$file still holds the LTO form. Clang needs version 18." >&2; exit 1; }
      done''', opt_objcopy)
  endif

{% endif %}
{% set reach = "global" if nests else "project" %}
  add_{{ reach }}_arguments(opt_compile + opt_profile.get('compile', []), language: ['c', 'cpp'])
  add_{{ reach }}_link_arguments(opt_link + opt_profile.get('link', []), language: ['c', 'cpp'])
endif
