# The simulated lathe. `cutwatch train` reads this file when it lies beside labels.csv.
simulated: true
channels:
  - {name: spindle_torque, rate_hz: 1000, unit: V, range: [-10, 10]}
  - {name: spindle_speed, rate_hz: 1000, unit: V, range: [-10, 10]}
  - {name: z_velocity, rate_hz: 1000, unit: V, range: [-10, 10]}
  - {name: z_torque, rate_hz: 1000, unit: V, range: [-10, 10]}
  - {name: x_velocity, rate_hz: 1000, unit: V, range: [-10, 10]}
  - {name: x_torque, rate_hz: 1000, unit: V, range: [-10, 10]}
  - {name: vibration_x, rate_hz: 1000, unit: V, range: [-10, 10]}
  - {name: vibration_z, rate_hz: 1000, unit: V, range: [-10, 10]}
segmentation: {rule: spindle, channel: spindle_speed}
