calculator:
  docstring: >-
    Works out one numeric expression written in Python's syntax. It knows + - * / // % **, parentheses, pi, e, and the
    functions sqrt, log, log10, log2, exp, sin, cos, tan, asin, acos, atan, floor, ceil and pow. Angles are in radians.
  arguments:
    - { name: expression, type: string, required: true, description: "The expression, such as sqrt(2) * 3**4." }

python_exec:
  docstring: >-
    Runs a Python program in a fresh interpreter, without a network, and returns its standard output, standard error
    and exit code. Nothing is kept between calls.
  arguments:
    - { name: code, type: string, required: true, description: The whole program. }
    - { name: stdin, type: string, required: false, description: Text for the program's standard input. }
    - { name: timeout_s, type: number, required: false, description: "Seconds to allow: 10 by default, 60 at most." }
