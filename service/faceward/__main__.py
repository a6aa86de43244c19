from faceward.cli import main

raise SystemExit(main())
