# Copy this to inventory.yml. Paths are on the PC that runs Ansible.
# Quote every name: YAML reads a bare 010 as 8, and a bare no as false.
rimsight:
  vars:
    rimsight_bundle: "/srv/rimsight/bundle-{{ ansible_facts.architecture }}"
    rimsight_model: /srv/rimsight/hub.rsm
    rimsight_mqtt_url: mqtts://broker.plant.example:8883
    rimsight_files:
      ca.crt: /srv/rimsight/ca.crt
      plant.pub: /srv/rimsight/plant.pub
  hosts:
    line1-pc.plant.example:
      rimsight_stations:
        - name: "line1-cam1"
          secrets:
            mqtt-password: "{{ vault_line1_cam1_password }}"
        - name: "line1-cam2"
          secrets:
            mqtt-password: "{{ vault_line1_cam2_password }}"
    line2-pc.plant.example:
      rimsight_stations:
        - name: "007"
          model: /srv/rimsight/rim.rsm
          secrets:
            mqtt-password: "{{ vault_007_password }}"
