version: 1
name: own
primitives: add mul gt if
constants: -6 0.5 1
free constants: yes
pow = (lambda a (lambda b (mul a (add a b))))
delta = (lambda a (lambda b (sub a b)))
