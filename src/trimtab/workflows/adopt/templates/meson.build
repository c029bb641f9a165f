# Optimisation profiles: see {{ recipe.page }}. With none chosen, this file does nothing.
opt_name = get_option('optimization_profile')
if opt_name != ''
  opt_profiles = {
{% for profile in recipe.offered %}
    '{{ profile.name }}': {'lto': '{{ profile.lto or "" }}'{% for key in ("small", "pgo", "bolt") if profile[key] %}, '{{ key }}': true{% endfor %}{% for step in ("compile", "link") if own(profile)[step] %}, '{{ step }}': {{ own(profile)[step] | meson_list }}{% endfor %}},
{% endfor %}
  }
  assert(opt_name in opt_profiles, 'optimization_profile must be one of: ' + ', '.join(opt_profiles.keys()))
  opt_profile = opt_profiles[opt_name]
  opt_compiler = meson.get_compiler('{{ language }}')
  opt_clang = opt_compiler.get_id() == 'clang'
  assert(opt_clang or opt_compiler.get_id() == 'gcc', 'optimization_profile is for GCC and Clang. Try -Db_lto=true.')
  assert(opt_clang or opt_profile['lto'] != 'thin', 'ThinLTO needs Clang. Use lto.')

  opt_compile = []
  opt_link = []
  opt_linker = []
  if opt_profile['lto'] == 'off'
    opt_compile += '-fno-lto'
  elif opt_profile['lto'] != ''
    opt_compile += [opt_clang ? '-flto=' + opt_profile['lto'] : '-flto=auto'{{ ", '-ffat-lto-objects'" if recipe.facts.needs_fat_objects }}]
    opt_linker = opt_clang ? ['-fuse-ld=lld'] : []
  endif
  if 'small' in opt_profile
    opt_compile += ['-Os', '-ffunction-sections']
    opt_compile += opt_clang or host_machine.system() != 'windows' ? ['-fdata-sections'] : []
    opt_link += '-Wl,--gc-sections'
    opt_linker = (opt_clang ? ['-fuse-ld=lld'] : ['-fuse-ld=gold', '-Wl,--rosegment']) + ['-Wl,--icf=safe']
  endif
  opt_main = 'int main(void) { return 0; }'
  if opt_compiler.links(opt_main, args: opt_compile + opt_linker)
    opt_link += opt_linker
  endif
  opt_link += opt_compile
  assert(opt_compiler.links(opt_main, args: opt_link), 'The compiler fails on: ' + ' '.join(opt_link))
{% if recipe.trains %}

  if 'pgo' in opt_profile
    opt_counts = meson.current_source_dir() / '..' / '.optimize' / 'counts'
    opt_stage = get_option('optimization_stage')
    assert(opt_stage in ['generate', 'use'], 'This profile needs training. Run: sh optimize.sh ' + opt_name)
    if opt_stage == 'generate'
      opt_compile += ['-fprofile-generate=' + opt_counts, '-fprofile-update=' + (opt_clang ? 'atomic' : 'prefer-atomic')]
      opt_link += '-fprofile-generate=' + opt_counts
    elif opt_clang
      opt_compile += ['-fprofile-use=' + opt_counts + '.profdata', '-Wno-error=backend-plugin']
    else
      opt_compile += ['-fprofile-use=' + opt_counts, '-fprofile-correction', '-Wno-missing-profile']
      opt_link += '-fprofile-use=' + opt_counts
    endif
  endif
{% endif %}
{% if recipe.bolts %}
  if 'bolt' in opt_profile
    opt_compile += opt_clang ? [] : ['-fno-reorder-blocks-and-partition']
    opt_link += '-Wl,--emit-relocs'
  endif
{% endif %}

{% set reach = "global" if nests else "project" %}
  add_{{ reach }}_arguments(opt_compile + opt_profile.get('compile', []), language: ['c', 'cpp'])
  add_{{ reach }}_link_arguments(opt_link + opt_profile.get('link', []), language: ['c', 'cpp'])
endif
