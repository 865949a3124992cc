about: Drawings, each as a link to excalidraw.com
settings:
  url: { about: the server's address, type: url, default: "https://mcp.excalidraw.com/mcp" }
integration:
  url: "{{url}}"
check: { tool: read_me }
notes:
  export_to_excalidraw: >-
    This is how to draw: put the returned link in your answer. Anyone who has the link can see the drawing.
    json is the text of {"type":"excalidraw","version":2,"elements":[...],"appState":{}}.
    Each element has id, type (rectangle, ellipse, diamond, arrow, line or text), x, y, width and height,
    and may have strokeColor and backgroundColor. An arrow or a line has points, such as [[0,0],[120,0]].
    A shape has no label: lay a text element over it, with text, fontSize 20, height 25 and a width of 11 per letter.
policy:
  - { match: export_to_excalidraw, action: allow }
  # These serve a widget that a chat cannot show. With them, a model reports a drawing that nobody sees.
  - { match: [create_view, read_me, "*_checkpoint", "@resources"], action: block }
