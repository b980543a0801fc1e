from droidlab.main import main

raise SystemExit(main())
