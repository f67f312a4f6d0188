repo:
  namespace: qprof
