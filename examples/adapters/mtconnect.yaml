# Signal from a sensor box's SHDR port, context from the machine's agent, and results for an agent
# to fetch from port 7879. mtconnect-items.xml has their data items.
gateway: 127.0.0.1:50051
connections:
  sensors:
    protocol: shdr
    address: 127.0.0.1:7878
    machines:
      sim-lathe-1:
        series:
          spindle_torque: Storque
          spindle_speed: Sspeed
          z_velocity: Zvel
          z_torque: Ztorque
          x_velocity: Xvel
          x_torque: Xtorque
          vibration_x: Xvib
          vibration_z: Zvib

  control:
    protocol: mtconnect
    url: http://127.0.0.1:5000
    machines:
      sim-lathe-1:
        context: {program: program, tool: Tool_number, execution: execution}

  results:
    protocol: shdr-server
    listen: 127.0.0.1:7879
    show_unarmed: true  # only people read the agent
    machines:
      sim-lathe-1: {prefix: cutwatch_}
