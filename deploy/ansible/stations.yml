# ansible-playbook -i inventory.yml stations.yml
- name: Install or upgrade Rimsight, and set up each station
  hosts: rimsight
  become: true
  # One PC goes first, and a failure stops the rest.
  serial: [1, "25%"]
  any_errors_fatal: true
  vars:
    bundle_copy: /var/cache/rimsight-bundle

  tasks:
    - name: Check that names are text
      ansible.builtin.assert:
        that: rimsight_stations | map(attribute='name') | reject('string') | list | length == 0
        fail_msg: Put each station's name in quotes.
        quiet: true

    - name: Look at the last copy of the wheel folder
      ansible.builtin.stat:
        path: "{{ bundle_copy }}/SHA256SUMS"
      register: last_copy

    - name: Copy the wheel folder
      when: last_copy.stat.checksum | default('') != lookup('file', rimsight_bundle ~ '/SHA256SUMS', rstrip=false) | hash('sha1')
      block:
        - name: Remove the last copy
          ansible.builtin.file:
            path: "{{ bundle_copy }}"
            state: absent

        - name: Copy the files
          ansible.builtin.copy:
            src: "{{ rimsight_bundle }}/"
            dest: "{{ bundle_copy }}/"
            mode: "0644"
            directory_mode: "0755"

    - name: Install
      block:
        - name: Run the installer
          ansible.builtin.command:
            argv: "{{ ['bash', bundle_copy ~ '/install.sh'] + rimsight_stations | map(attribute='name') | list }}"
          register: installer
          changed_when: installer.stdout != ""
      rescue:
        - name: Have the next run copy the folder again, in case this copy is incomplete
          ansible.builtin.file:
            path: "{{ bundle_copy }}/SHA256SUMS"
            state: absent

        - name: Report the installer's refusal
          ansible.builtin.fail:
            msg: "{{ installer.stderr | default(installer.msg) }}"

    - name: Set up each station
      ansible.builtin.include_tasks: station.yml
      loop: "{{ range(rimsight_stations | length) | list }}"
      loop_control:
        # By position, so that no station's secrets are printed with it.
        loop_var: position
      vars:
        station: "{{ rimsight_stations[position] }}"
        folder: "/etc/rimsight/{{ station.name }}"
        files: "{{ rimsight_files | default({}) | combine(station.files | default({})) }}"
