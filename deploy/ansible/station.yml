# The tasks for one station of stations.yml.
- name: Write the secrets of {{ station.name }}
  ansible.builtin.copy:
    content: "{{ item.value }}"
    dest: "{{ folder }}/secrets/{{ item.key }}"
    mode: "0600"
  loop: "{{ station.secrets | default({}) | dict2items }}"
  no_log: true

- name: Copy the model and other files of {{ station.name }}
  ansible.builtin.copy:
    src: "{{ item.value }}"
    dest: "{{ folder }}/{{ item.key }}"
    group: rimsight
    mode: "0640"
  loop: "{{ files | combine({'model.rsm': station.model | default(rimsight_model)}) | dict2items }}"

- name: Check and write the settings of {{ station.name }}
  ansible.builtin.template:
    src: "{{ station.template | default(rimsight_template) | default('station.toml.j2') }}"
    dest: "{{ folder }}/station.toml"
    group: rimsight
    mode: "0640"
    validate: /opt/rimsight/current/bin/python -I /opt/rimsight/current/check_settings.py %s {{ folder }}

# Not a handler, which would forget the restart if a run failed between the change and its end.
- name: Restart if any file has changed for {{ station.name }}
  ansible.builtin.shell:
    cmd: |
      set -euo pipefail
      umask 077
      files=$(find . -type f ! -name .applied -print0 | sort -z | xargs -0 sha256sum | sha256sum)
      [[ -f .applied && $(<.applied) == "$files" ]] && exit
      systemctl restart {{ ('rimsight@' ~ station.name) | quote }}
      echo "$files" >.applied
      echo restarted
    chdir: "{{ folder }}"
    executable: /bin/bash
  register: restart
  changed_when: restart.stdout != ""

- name: Enable and start {{ station.name }}
  ansible.builtin.systemd:
    name: rimsight@{{ station.name }}.service
    enabled: true
    state: started
