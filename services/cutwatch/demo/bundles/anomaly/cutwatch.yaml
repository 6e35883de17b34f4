profiles:
  trained:
    channels:
    - name: spindle_torque
      rate_hz: 1000.0
      unit: V
      range: [-10.0, 10.0]
      noise_floor: 0.0274
    - name: spindle_speed
      rate_hz: 1000.0
      unit: V
      range: [-10.0, 10.0]
      noise_floor: 0.0175
    - name: z_velocity
      rate_hz: 1000.0
      unit: V
      range: [-10.0, 10.0]
      noise_floor: 0.0174
    - name: z_torque
      rate_hz: 1000.0
      unit: V
      range: [-10.0, 10.0]
      noise_floor: 0.0277
    - name: x_velocity
      rate_hz: 1000.0
      unit: V
      range: [-10.0, 10.0]
      noise_floor: 0.0173
    - name: x_torque
      rate_hz: 1000.0
      unit: V
      range: [-10.0, 10.0]
      noise_floor: 0.0269
    - name: vibration_x
      rate_hz: 1000.0
      unit: V
      range: [-10.0, 10.0]
      noise_floor: 0.0185
    - name: vibration_z
      rate_hz: 1000.0
      unit: V
      range: [-10.0, 10.0]
      noise_floor: 0.0184
    segmentation: {rule: spindle, channel: spindle_speed, min_level: 0.5, max_slope_per_s: 0.3, smoothing_s: 0.1, min_cut_s: 0.5}
    simulated: true
    bundles: {anomaly: .}
machines: {'*': trained}
