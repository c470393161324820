/detector:
  ros__parameters:
    allow_fallback: true
    anchors: ''
    audit_period: 10.0
    autostart: true
    backend: opencl
    backend_order:
    - opencl
    - gles
    board: auto
    cameras: ''
    channel_order: ''
    class_id_format: name
    classes:
    - red
    confidence_threshold: 0.3
    device: ''
    enable: true
    fit: ''
    hang_timeout: 30.0
    image_reliability: auto
    image_transport: raw
    input_size: 64
    labels: ''
    max_detections: 100
    max_dispatch_ms: 200.0
    max_rate: 9.0
    max_texture_size: 0
    max_work_group_size: 0
    mean:
    - 0.0
    - 0.0
    - 0.0
    model: yolox-nano
    model_type: ''
    nms_threshold: 0.45
    precision: fp32
    start_type_description_service: true
    std: ''
    use_sim_time: false
    yuv_range: limited
