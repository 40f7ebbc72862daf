package kernel

func supported() []*set { return nil }
